"""What a rank-1 constraint system allows. Plain Python, with no compiler and no solver library.

r1cs        the system, and its file
algebra     linear forms and roots over a prime field
model       the system with the ranges that its constraints imply
uniqueness  the proof that the inputs fix the outputs
nonzero     a polynomial argument that a divisor cannot vanish
search      solutions for given inputs, or the proof that there is none
inputs      inputs worth trying
audit       the verdict
"""
