from afhttp.launcher import main

main()
