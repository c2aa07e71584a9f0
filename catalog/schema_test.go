package catalog_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"nightshift/catalog"
	"nightshift/ops/testbed"
	"nightshift/preprocess/source"
	"nightshift/preprocess/survey"
	"nightshift/preprocess/testenv"
)

func TestReplicasMigrateAtOnce(t *testing.T) {
	url := testbed.Database(t)
	s := openSky(t, url)
	testenv.WantError(t, s.Check(t.Context()), "run nightshift migrate")
	var replicas errgroup.Group
	for range 5 {
		replica := openSky(t, url)
		replicas.Go(func() error { return replica.Migrate(t.Context(), []*survey.Profile{sdss, des}, nil) })
	}
	testenv.Must(t, replicas.Wait())
	testenv.Must(t, s.Check(t.Context()))
	s.want(`SELECT count(*), count(DISTINCT version_id) FROM internal.schema_versions WHERE version_id > 0`,
		fmt.Sprintf("(%[1]d,%[1]d)", catalog.SchemaVersion()))

	s.exec(`INSERT INTO internal.schema_versions (version_id, is_applied) VALUES ($1, true)`, catalog.SchemaVersion()+1)
	testenv.WantError(t, s.Check(t.Context()), "upgrade nightshift")
	testenv.WantError(t, s.Migrate(t.Context(), nil, nil), "upgrade nightshift")
}

func TestAChangedProfileKeepsStoredBands(t *testing.T) {
	s, old := newSky(t), result(north("1", 0))
	old.Survey, old.Model = des, ""
	testenv.Must(t, s.store("old", old))

	changed := *des
	changed.Bands = slices.Clone(des.Bands)
	changed.Bands[0], changed.Bands[4] = changed.Bands[4], changed.Bands[0]
	changed.Bands[0].Name = "J"
	fresh := result(north("2", 30))
	fresh.Survey, fresh.Model = &changed, ""
	testenv.WantError(t, s.store("fresh", fresh), "run nightshift migrate")
	testenv.Must(t, s.Migrate(t.Context(), []*survey.Profile{&changed}, nil))
	testenv.Must(t, s.store("fresh", fresh))
	s.want(`SELECT mag_g, mag_y, mag_j FROM galaxies_des ORDER BY source_id`, "(21,17,)", "(17,,21)")
}

func TestEverythingIsExplained(t *testing.T) {
	s := newSky(t)
	_, err := s.CreateRelease(t.Context(), "dr1")
	testenv.Must(t, err)
	const ours = `IN ('public'::regnamespace, 'release_dr1'::regnamespace)`
	const columns = `FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0, col_description(c.oid, attnum) comment
		WHERE relkind IN ('r', 'v') AND relnamespace ` + ours
	s.want(`SELECT count(*) > 300 `+columns, "(t)")
	s.want(`SELECT DISTINCT c.oid::regclass ` + columns + ` AND obj_description(c.oid, 'pg_class') IS NULL`)
	s.want(`SELECT c.oid::regclass, attname ` + columns + ` AND comment IS NULL`)
	s.want(`SELECT oid::regprocedure FROM pg_proc WHERE obj_description(oid, 'pg_proc') IS NULL AND pronamespace ` + ours)
	for names, unit := range map[string]string{
		`^(corner_)?(ra|dec)$`: "deg", `^(more_)?mag|^(ebv|depth|zero_point)$`: "mag", `^(petro_radius|seeing)$`: "arcsec", `^mjd$`: "d", `deg2$`: "deg2",
	} {
		s.want(`SELECT DISTINCT substring(comment FROM '\[(.*)\]$') `+columns+` AND attname ~ '`+names+`'`, "("+unit+")")
	}

	s.write("a", north("1", 0, flagged(1<<len(source.FlagTable)-1)))
	s.want(`SELECT count(*), count(meaning) FROM galaxies g, unnest(g.flags) flag LEFT JOIN flags f USING (flag) WHERE applies_to = 'galaxies'`,
		fmt.Sprintf("(%[1]d,%[1]d)", len(source.FlagTable)))
}

// as opens the same database as another role, which it gives a password.
func (s *testSky) as(role string) *testSky {
	s.t.Helper()
	s.exec(`ALTER ROLE ` + role + ` PASSWORD 'test'`)
	_, server, _ := strings.Cut(s.url, "@")
	return openSky(s.t, "postgres://"+role+":test@"+server)
}

func TestAnOwnerWritesAndTheReaderReads(t *testing.T) {
	admin := openSky(t, testbed.NewPostgres(t).URL) // roles belong to a whole server
	admin.exec(`CREATE ROLE keeper LOGIN; ALTER DATABASE postgres OWNER TO keeper`)
	s := admin.as("keeper")
	s.prepare()
	s.write("a", north("1", 0))
	s.writeMap()
	s.want(`SELECT to_regrole('nightshift_reader')`, "()")
	admin.exec(`ALTER ROLE keeper CREATEROLE`)
	s.prepare()
	_, err := s.CreateRelease(t.Context(), "dr1")
	testenv.Must(t, err)
	s.exec(`UPDATE internal.tiles SET error = 'GET ' || (inputs->'files'->>0) || ': 404'`)
	s.want(`SELECT count(*) FROM internal.tiles WHERE error LIKE '%hunter2%'`, "(2)")

	reader := s.as("nightshift_reader")
	reader.want(`SELECT current_setting('statement_timeout'), current_setting('jit')`, "(5min,off)")
	relations := func(schemas string) []string {
		return s.column[string](`SELECT oid::regclass::text FROM pg_class WHERE relkind IN ('r', 'v', 'p') AND relnamespace::regnamespace::text ~ $1`, schemas)
	}
	for _, relation := range relations("^(public|release_)") {
		if rows := strings.Join(reader.rows(`TABLE `+relation), ""); strings.Contains(rows, "hunter2") {
			t.Errorf("%s shows a secret: %s", relation, rows)
		}
		s.want(`SELECT has_table_privilege('nightshift_reader', '`+relation+`', 'INSERT, UPDATE, DELETE, TRUNCATE, REFERENCES, TRIGGER')`, "(f)")
	}
	for _, relation := range append(relations("^internal$"), "internal.river_job") {
		reader.refuses(`TABLE `+relation, "permission denied")
	}
	for _, statement := range []string{
		`DELETE FROM galaxies`, `UPDATE models SET champion = false`, `CREATE TABLE mine ()`, `CREATE TABLE release_dr1.mine ()`,
		`CREATE SCHEMA mine`, `CALL internal.create_release('mine')`,
	} {
		reader.refuses(statement, "permission denied")
	}
	for _, schema := range []string{"public", "release_dr1"} {
		for _, search := range []string{
			`cone(150, 2, 1)`, `sky_box(149, 151, 1, 3)`, `sky_polygon('{149,151,150}', '{1,1,3}')`, `nearest(0, 0)`, `crossmatch(150, 2)`,
		} {
			reader.want(`SELECT current_object_id(object_id) FROM `+schema+`.`+search, "(1)")
		}
	}
	if csv, _, err := reader.export(`SELECT tile, source_id FROM galaxies`); csv != "tile,source_id\na,1\n" {
		t.Errorf("the reader exports %q: %v", csv, err)
	}
}
