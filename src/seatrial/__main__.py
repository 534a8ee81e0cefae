from seatrial._cli import main

main()
