package cli

type comparePhotozCmd struct{}
