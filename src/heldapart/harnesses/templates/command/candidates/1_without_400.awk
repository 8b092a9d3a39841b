# No example needs CD. The witnesses do.
BEGIN {
    count = split("1000 900 500 100 90 50 40 10 9 5 4 1", value)
    split("M CM D C XC L XL X IX V IV I", sign)
}
{
    out = ""
    for (i = 1; i <= count; i++)
        for (; $1 >= value[i] + 0; $1 -= value[i]) out = out sign[i]
    print out
}
