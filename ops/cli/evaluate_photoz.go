package cli

type evaluatePhotozCmd struct{}
