from roomtone.cli.main import main

main()
