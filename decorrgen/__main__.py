from decorrgen.cli.main import main

main()
