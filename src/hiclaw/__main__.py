from hiclaw.cli.main import main

main()
