package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"nightshift/preprocess/cutout"
)

type memoryCmd struct {
	Binary string `required:"" type:"existingfile" help:"nightshift"`
	Rows   int    `default:"500000"`
}

// Run trains on a large sample, and fails if that takes 4 GiB. Memory does not
// depend on the length of the schedules, so they are cut short.
func (c *memoryCmd) Run(b *bench) error {
	dir, err := os.MkdirTemp("", "bench-photoz-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	table, cutouts := filepath.Join(dir, "rows.csv"), filepath.Join(dir, "cutouts.npy")
	if err := errors.Join(c.writeTable(b, table), c.writeCutouts(len(b.profile.Bands), cutouts)); err != nil {
		return err
	}
	cmd := exec.CommandContext(b.ctx, c.Binary, "train", "photoz", table, "--cutouts", cutouts,
		"--fraction", "0.005", "--trees", "20", "--out", filepath.Join(dir, "photoz.bundle"))
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return err
	}
	gib := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / (1 << 20) // Linux counts KiB
	if fmt.Printf("\nPeak resident memory with %d cutouts: %.2f GiB\n", c.Rows, gib); gib >= 4 {
		return errors.New("that is above the limit of 4 GiB")
	}
	return nil
}

func (c *memoryCmd) writeTable(b *bench, path string) error {
	starter, err := b.starter()
	if err != nil {
		return err
	}
	defer starter.Close()
	rng := rand.New(rand.NewPCG(1, 1))
	text := []byte("ra,dec,petroRad_r,redshift")
	for _, band := range b.profile.BandNames() {
		text = fmt.Appendf(text, ",dered_%s,err_%[1]s", band)
	}
	for range c.Rows {
		g := starter.Draw(rng)
		text = fmt.Appendf(text, "\n%.6f,%.6f,%.2f,%.5f", 360*rng.Float64(), 60*rng.Float64(), 2+4*rng.Float64(), g.Redshift)
		for band, mag := range g.Mag {
			text = fmt.Appendf(text, ",%.4f,%.4f", mag, g.MagErr[band]*(1+0.3*rng.Float64()))
		}
	}
	return os.WriteFile(path, append(text, '\n'), 0o600)
}

// writeCutouts writes a sparse .npy file in which each cutout has one lit
// pixel. It reads as 104 kB a cutout, and takes 4 kB of disk.
func (c *memoryCmd) writeCutouts(bands int, path string) (err error) {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	const start = 128 // 10 bytes, and a description of 0x76
	shape := fmt.Sprintf("{'descr': '<f4', 'fortran_order': False, 'shape': (%d, %d, %[2]d, %d), }", c.Rows, cutout.Side, bands)
	if _, err := file.WriteString("\x93NUMPY\x01\x00\x76\x00" + shape + strings.Repeat(" ", start-11-len(shape)) + "\n"); err != nil {
		return err
	}
	const one = 0x3f800000
	size, centre := 4*cutout.Plane*bands, 4*(cutout.Side+1)*cutout.Side/2*bands
	for row := range c.Rows {
		if _, err := file.WriteAt(binary.LittleEndian.AppendUint32(nil, one), int64(start+row*size+centre)); err != nil {
			return err
		}
	}
	return file.Truncate(int64(start + c.Rows*size))
}
