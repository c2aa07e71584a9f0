package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"nightshift/preprocess/sky"
)

const probes = 100_000

// copyForPeer gives q3c the same galaxies at its best: in one plain table with
// no other index and no other observations, in the order of its index.
func (b *bench) copyForPeer(ctx context.Context) error {
	began := time.Now()
	var both errgroup.Group
	both.Go(func() error {
		return b.exec(ctx, `DROP TABLE IF EXISTS peer`, `SET work_mem = '256MB'`,
			`CREATE UNLOGGED TABLE peer AS SELECT * FROM galaxies ORDER BY q3c_ang2ipix(ra, "dec")`, `RESET work_mem`,
			`VACUUM peer`, `CREATE INDEX ON peer (q3c_ang2ipix(ra, "dec"))`, `ANALYZE peer`)
	})
	both.Go(func() (err error) {
		var second bench
		if second.conn, err = pgx.ConnectConfig(ctx, b.conn.Config()); err != nil {
			return err
		}
		return errors.Join(second.exec(ctx, `VACUUM ANALYZE internal.observations, internal.tiles`, `CHECKPOINT`), second.conn.Close(ctx))
	})
	err := both.Wait()
	fmt.Printf("copied for q3c and vacuumed in %.0f s\n", time.Since(began).Seconds())
	return err
}

// galaxy draws one at least so many cells from the edge of the survey.
func (b *bench) galaxy(random *rand.Rand, inset int) position {
	stripes := b.tiles / cellsInStripe
	inset = min(inset, (stripes-1)/2)
	cell := cellGalaxies(inset+random.IntN(stripes-2*inset), inset+random.IntN(cellsInStripe-2*inset))
	g := cell[random.IntN(len(cell))]
	return position{math.Mod(g.ra+360, 360), g.dec}
}

func (b *bench) timeCones(ctx context.Context) error {
	random := rand.New(rand.NewPCG(1, uint64(b.tiles)))
	fmt.Printf("%-28s %7s %9s %9s %6s   %9s %9s %6s\n", "median ms, warm", "rows", "ours", "q3c", "ratio", "our CPU", "q3c's", "ratio")
	for _, cone := range []struct {
		name    string
		radius  float64
		samples int
	}{{`1"`, sky.Arcsecond, 40}, {`10"`, 10 * sky.Arcsecond, 40}, {"1'", 1.0 / 60, 60}, {"10'", 1.0 / 6, 15}, {"1°", 1, 9}} {
		for _, columns := range []string{"*", "ra, dec, z_phot", "count(*)"} {
			var pairs [][2]string
			for range cone.samples {
				g := b.galaxy(random, 7)
				at := fmt.Sprintf("%.7f, %.7f, %.9f", g.ra, g.dec, cone.radius)
				pairs = append(pairs, [2]string{
					"SELECT " + columns + " FROM cone(" + at + ")",
					"SELECT " + columns + " FROM peer WHERE q3c_radial_query(ra, dec, " + at + ")",
				})
			}
			if err := b.race(ctx, cone.name+" cone, "+columns, 1, pairs...); err != nil {
				return err
			}
		}
	}
	return nil
}

// timeCrossMatch matches a table in no order, half of which has a counterpart.
func (b *bench) timeCrossMatch(ctx context.Context) error {
	random := rand.New(rand.NewPCG(2, uint64(b.tiles)))
	if err := b.exec(ctx, `DROP TABLE IF EXISTS mine`, `CREATE TEMPORARY TABLE mine (id integer, ra double precision, "dec" double precision)`); err != nil {
		return err
	}
	_, err := b.conn.CopyFrom(ctx, pgx.Identifier{"mine"}, []string{"id", "ra", "dec"}, pgx.CopyFromSlice(probes, func(i int) ([]any, error) {
		g := b.galaxy(random, 0)
		return []any{i, g.ra, g.dec + float64(i%2)*0.05}, nil
	}))
	if err != nil {
		return err
	}
	if err := b.exec(ctx, `ANALYZE mine`); err != nil {
		return err
	}
	const columns = "SELECT m.id, g.object_id, g.z_phot FROM mine m, "
	err = b.race(ctx, `cross-match, all within 1"`, 3, [2]string{
		columns + "cone(m.ra, m.dec, 1 / 3600.0) g",
		columns + "peer g WHERE q3c_join(m.ra, m.dec, g.ra, g.dec, 1 / 3600.0)",
	})
	if err != nil {
		return err
	}
	return b.race(ctx, "cross-match, nearest", 3, [2]string{
		columns + "crossmatch(m.ra, m.dec, 1) g",
		columns + `LATERAL (SELECT * FROM peer g WHERE q3c_join(m.ra, m.dec, g.ra, g.dec, 1 / 3600.0)
			ORDER BY q3c_dist(m.ra, m.dec, g.ra, g.dec) LIMIT 1) g`,
	})
}

// race times our query and q3c's of each pair in turns, after one run of both
// to warm them. They have to find the same number of rows.
func (b *bench) race(ctx context.Context, name string, repeats int, pairs ...[2]string) error {
	var times, cpu [2][]float64
	pids := []int32{int32(os.Getpid()), int32(b.conn.PgConn().PID())}
	var sizes []float64
	for i, pair := range pairs {
		for round := range 1 + repeats {
			var found [2]int
			for turn := range pair {
				side := (turn + i + round) % 2
				used, began := cpuTime(pids...), time.Now()
				var err error
				if found[side], err = b.count(ctx, pair[side]); err != nil {
					return fmt.Errorf("%s: %w", pair[side], err)
				}
				if round > 0 {
					times[side] = append(times[side], 1000*time.Since(began).Seconds())
					cpu[side] = append(cpu[side], 1000*(cpuTime(pids...)-used).Seconds())
				}
			}
			if round == 0 && found[0] != found[1] {
				b.disagreements = append(b.disagreements, fmt.Errorf("%s finds %d rows, and q3c %d", pair[0], found[0], found[1]))
			}
			sizes = append(sizes, float64(found[0]))
		}
	}
	compare := func(ms [2][]float64) string {
		return fmt.Sprintf("%9.2f %9.2f %6.2f", median(ms[0]), median(ms[1]), median(ms[1])/median(ms[0]))
	}
	fmt.Printf("%-28s %7.0f %s   %s\n", name, median(sizes), compare(times), compare(cpu))
	return nil
}

// count sends a query as psql does, as text to be planned afresh, and returns
// the number of its rows, or the number that it counted.
func (b *bench) count(ctx context.Context, sql string) (n int, err error) {
	rows, _ := b.conn.Query(ctx, sql, pgx.QueryExecModeSimpleProtocol) // Err returns the error
	for rows.Next() {
		if n++; len(rows.RawValues()) == 1 {
			_ = rows.Scan(&n) // likewise
		}
	}
	return n, rows.Err()
}

func median(xs []float64) float64 {
	slices.Sort(xs)
	return xs[len(xs)/2]
}
