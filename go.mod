module github.com/h3studio/h3studio

go 1.26.8

require github.com/x448/float16 v0.8.4

require (
	github.com/agnivade/levenshtein v1.2.2 // indirect
	github.com/edsrzf/mmap-go v1.2.0 // indirect
	github.com/pelletier/go-toml/v2 v2.4.3 // indirect
	golang.org/x/sys v0.0.0-20211216021012-1d35b9e2eb4e // indirect
	golang.org/x/text v0.45.0 // indirect
)
