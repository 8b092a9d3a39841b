agreement: SD-BASE-ATP-S3P
spells: []
block: []
