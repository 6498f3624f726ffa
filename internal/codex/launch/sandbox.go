package launch

import "os"

// IsCutOff reports that this process is a command in Codex's sandbox, which lets it make no connection.
func IsCutOff() bool { return os.Getenv("CODEX_SANDBOX_NETWORK_DISABLED") != "" }
