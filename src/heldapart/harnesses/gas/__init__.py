"""Make a smart contract use less gas while it behaves as before."""
