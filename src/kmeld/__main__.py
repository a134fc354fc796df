from kmeld.cli.main import main

main()
