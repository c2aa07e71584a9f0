// Package drill tests the daemon as a process, on real Apache Kafka, Postgres
// and S3, through the faults that it has to outlive. It has only tests; make
// drill and make soak run the long forms.
package drill
