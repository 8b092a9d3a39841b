# Canonical names and marks. Every reviewer is shown this file.
format: 1
terms:
  Swordsman: {mark: "⚔️", means: the agent that guards the boundary}
  Mage: {mark: "🧙", means: the agent that acts and proposes}
  City Key: {mark: "🗝️", means: a record named by the hash of its content}
  separation: {mark: "⊥", means: the two agents are held apart}
  Gap: {mark: "⿻", means: the space between them}
