#pragma version ~=0.4.3
"""
@notice Reads each balance once in a transfer.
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
    sent_from: uint256 = self.balanceOf[msg.sender]
    sent_to: uint256 = self.balanceOf[receiver]
    assert sent_from >= amount, "too little"
    self.balanceOf[msg.sender] = unsafe_sub(sent_from, amount)
    self.balanceOf[receiver] = unsafe_add(sent_to, amount)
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
