package options

import (
	"github.com/rs/zerolog"

	"sazava/internal/settings"
	"sazava/storage/vfs"
)

// Storage configures a broker's logs.
type Storage struct {
	Dirs     []string
	NodeID   int32
	Settings func() *settings.Server
	// FS is the operating system's if nil.
	FS     vfs.FS
	Logger zerolog.Logger
}
