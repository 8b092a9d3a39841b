#pragma version ~=0.4.3
"""
@notice Packs a saver's balance and a 32-bit unlock time into one slot.
"""

event Transfer:
    sender: indexed(address)
    receiver: indexed(address)
    amount: uint256

delay: public(immutable(uint256))
savers: HashMap[address, uint256]
totalSupply: public(uint256)


@deploy
def __init__(wait: uint256):
    assert wait <= 365 * 86400, "delay too long"
    delay = wait


@external
@view
def balanceOf(saver: address) -> uint256:
    return self.savers[saver] >> 32


@external
@view
def unlockTime(saver: address) -> uint256:
    return self.savers[saver] % 2**32


@external
@payable
def deposit():
    self.totalSupply += msg.value
    held: uint256 = (self.savers[msg.sender] >> 32) + msg.value
    self.savers[msg.sender] = (held << 32) | ((block.timestamp + delay) % 2**32)
    log Transfer(sender=empty(address), receiver=msg.sender, amount=msg.value)


@external
def transfer(receiver: address, amount: uint256):
    assert self.savers[msg.sender] >> 32 >= amount, "too little"
    self.savers[msg.sender] -= amount << 32
    self.savers[receiver] += amount << 32
    log Transfer(sender=msg.sender, receiver=receiver, amount=amount)


@external
def withdraw(amount: uint256):
    assert block.timestamp >= self.savers[msg.sender] % 2**32, "locked"
    assert self.savers[msg.sender] >> 32 >= amount, "too little"
    self.savers[msg.sender] -= amount << 32
    self.totalSupply -= amount
    log Transfer(sender=msg.sender, receiver=empty(address), amount=amount)
    raw_call(msg.sender, b"", value=amount)
