{
    n = $1
    out = ""
    while (n >= 1000) { out = out "M"; n -= 1000 }
    while (n >= 900) { out = out "CM"; n -= 900 }
    while (n >= 500) { out = out "D"; n -= 500 }
    while (n >= 400) { out = out "CD"; n -= 400 }
    while (n >= 100) { out = out "C"; n -= 100 }
    while (n >= 90) { out = out "XC"; n -= 90 }
    while (n >= 50) { out = out "L"; n -= 50 }
    while (n >= 40) { out = out "XL"; n -= 40 }
    while (n >= 10) { out = out "X"; n -= 10 }
    while (n >= 9) { out = out "IX"; n -= 9 }
    while (n >= 5) { out = out "V"; n -= 5 }
    while (n >= 4) { out = out "IV"; n -= 4 }
    while (n >= 1) { out = out "I"; n -= 1 }
    print out
}
