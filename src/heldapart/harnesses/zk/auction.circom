pragma circom 2.0.0;

// The bits of a value, lowest first. There is no solution unless it fits in n bits.
template Split(n) {
    signal input value;
    signal output bit[n];
    var sum = 0;
    var weight = 1;
    for (var i = 0; i < n; i++) {
        bit[i] <-- (value >> i) & 1;
        bit[i] * bit[i] === bit[i];
        sum += bit[i] * weight;
        weight += weight;
    }
    sum === value;
}

// The larger of two values, which both fit in n bits.
template Larger(n) {
    signal input a;
    signal input b;
    signal output larger;
    component aFits = Split(n);
    aFits.value <== a;
    component bFits = Split(n);
    bFits.value <== b;
    component gap = Split(n + 1);
    gap.value <== 2 ** n + a - b;
    larger <== b + gap.bit[n] * (a - b);
}

// The highest of `count` bids of n bits, and whether anyone bid more than nothing.
template Auction(count, n) {
    signal input bid[count];
    signal output price;
    signal output sold;

    component fits[count];
    for (var i = 0; i < count; i++) {
        fits[i] = Split(n);
        fits[i].value <== bid[i];
    }

    component step[count - 1];
    for (var i = 0; i < count - 1; i++) {
        step[i] = Larger(n);
        step[i].a <== i == 0 ? bid[0] : step[i - 1].larger;
        step[i].b <== bid[i + 1];
    }
    price <== step[count - 2].larger;

    signal reciprocal;
    reciprocal <-- price == 0 ? 0 : 1 / price;
    sold <== price * reciprocal;
    price * (1 - sold) === 0;
}
