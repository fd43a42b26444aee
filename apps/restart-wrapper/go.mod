module muster/restart-wrapper

go 1.24
