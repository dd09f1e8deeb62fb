from pgdyno.cli import main

main()
