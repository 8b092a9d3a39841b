name: zk
goal: >
  Give Auction(4, 32) fewer constraints, with the same outputs and no loss of soundness: nobody
  may be able to prove another price, or to enter a bid of more than 32 bits.
artefact: auction.circom
minimize: constraints
gate:
  circom: Auction(4, 32)
gap:
  heldApartRule: >
    The Mage sees six inputs. The witnesses, valid and invalid, are drawn after it commits.
  examples: 6
  draw: 300
mage: files:candidates           # three ready-made candidates; try --mage anthropic:MODEL
