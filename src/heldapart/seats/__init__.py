"""Who sits in the loop: Mages, the person, Swordsmen and the critic."""
