package cli

type trainPhotozCmd struct{}
