package reuse

import (
	"os"
	"syscall"
	"unsafe"
)

// wantHugePages asks the kernel to back a large slice with pages of 2 MiB. With
// small ones every row of an image has its own, and reading about an object
// waits on the page tables more than on the pixels.
func wantHugePages[T any](s []T) {
	const least = 4 << 20
	if len(s) == 0 || len(s)*int(unsafe.Sizeof(s[0])) < least {
		return
	}
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(&s[0])), len(s)*int(unsafe.Sizeof(s[0])))
	toPage := -uintptr(unsafe.Pointer(&s[0])) % uintptr(os.Getpagesize())
	_ = syscall.Madvise(bytes[toPage:], syscall.MADV_HUGEPAGE) // only advice: a kernel may lack them
}
