#pragma version ~=0.4.3
"""
@notice Holds ether, which a saver may withdraw some time after the last deposit.
"""

event Transfer:
    sender: indexed(address)
    receiver: indexed(address)
    amount: uint256

delay: public(uint256)
balanceOf: public(HashMap[address, uint256])
unlockTime: public(HashMap[address, uint256])
deposited: uint256
withdrawn: uint256
transfers: uint256


@deploy
def __init__(delay: uint256):
    assert delay <= 365 * 86400, "delay too long"
    self.delay = delay


@external
@view
def totalSupply() -> uint256:
    return self.deposited - self.withdrawn


@external
@payable
def deposit():
    self.deposited += msg.value
    self.balanceOf[msg.sender] += msg.value
    self.unlockTime[msg.sender] = block.timestamp + self.delay
    log Transfer(sender=empty(address), receiver=msg.sender, amount=msg.value)


@external
def transfer(receiver: address, amount: uint256):
    assert self.balanceOf[msg.sender] >= amount, "too little"
    self.balanceOf[msg.sender] -= amount
    self.balanceOf[receiver] += amount
    self.transfers += 1
    log Transfer(sender=msg.sender, receiver=receiver, amount=amount)


@external
def withdraw(amount: uint256):
    assert block.timestamp >= self.unlockTime[msg.sender], "locked"
    assert self.balanceOf[msg.sender] >= amount, "too little"
    self.balanceOf[msg.sender] -= amount
    self.withdrawn += amount
    log Transfer(sender=msg.sender, receiver=empty(address), amount=amount)
    raw_call(msg.sender, b"", value=amount)
