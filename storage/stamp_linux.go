package storage

import "syscall"

func stampOfStat(stat *syscall.Stat_t) stamp {
	return stamp{stat.Size, uint64(stat.Dev), stat.Ino, stat.Mtim.Nano(), stat.Ctim.Nano()}
}
