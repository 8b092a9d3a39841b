#pragma version ~=0.4.3
"""
@notice Keeps one total and an immutable delay, and drops a counter that nothing reads.
"""

event Transfer:
    sender: indexed(address)
    receiver: indexed(address)
    amount: uint256

delay: public(immutable(uint256))
balanceOf: public(HashMap[address, uint256])
unlockTime: public(HashMap[address, uint256])
totalSupply: public(uint256)


@deploy
def __init__(wait: uint256):
    assert wait <= 365 * 86400, "delay too long"
    delay = wait


@external
@payable
def deposit():
    self.totalSupply += msg.value
    self.balanceOf[msg.sender] += msg.value
    self.unlockTime[msg.sender] = block.timestamp + delay
    log Transfer(sender=empty(address), receiver=msg.sender, amount=msg.value)


@external
def transfer(receiver: address, amount: uint256):
    assert self.balanceOf[msg.sender] >= amount, "too little"
    self.balanceOf[msg.sender] -= amount
    self.balanceOf[receiver] += amount
    log Transfer(sender=msg.sender, receiver=receiver, amount=amount)


@external
def withdraw(amount: uint256):
    assert block.timestamp >= self.unlockTime[msg.sender], "locked"
    assert self.balanceOf[msg.sender] >= amount, "too little"
    self.balanceOf[msg.sender] -= amount
    self.totalSupply -= amount
    log Transfer(sender=msg.sender, receiver=empty(address), amount=amount)
    raw_call(msg.sender, b"", value=amount)
