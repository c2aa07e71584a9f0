package cli

type evaluateLensingCmd struct{}
