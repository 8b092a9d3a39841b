needs: [payments, video]
friction: 3
weakest: SD-BASE-A
