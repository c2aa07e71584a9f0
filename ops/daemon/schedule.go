package daemon

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"nightshift/models/bundle"
	"nightshift/ops/retrain"
)

// Each periodic job has a queue of its own, and so takes no tile's worker.

type retrainJob struct {
	Model bundle.Kind `json:"model"`
}

func (retrainJob) Kind() string { return "retrain" }

// nightsJob keeps the views of drift quick.
type nightsJob struct{}

func (nightsJob) Kind() string { return "nights" }

// schedule adds the periodic jobs to a client's configuration. River's leader
// queues them, and any daemon works them. They stop when serving ends.
func (d *daemon) schedule(serving context.Context, c *river.Config) {
	d.every(serving, c, river.PeriodicInterval(5*time.Minute), func(ctx context.Context, _ nightsJob) error {
		return d.work.DB.SummarizeNights(ctx)
	}, nightsJob{})
	if d.retrainTimes != nil {
		d.every(serving, c, d.retrainTimes, d.retrain, retrainJob{bundle.Photoz}, retrainJob{bundle.Lensing})
	}
}

// every runs jobs of one kind on a schedule, one at a time. None is queued again before it has finished.
func (d *daemon) every[T river.JobArgs](serving context.Context, c *river.Config, times river.PeriodicSchedule, work func(context.Context, T) error, jobs ...T) {
	opts := &river.InsertOpts{Queue: jobs[0].Kind(), MaxAttempts: 3, UniqueOpts: river.UniqueOpts{ByArgs: true, ByState: []rivertype.JobState{
		rivertype.JobStateAvailable, rivertype.JobStatePending, rivertype.JobStateRetryable, rivertype.JobStateRunning, rivertype.JobStateScheduled,
	}}}
	c.Queues[opts.Queue] = river.QueueConfig{MaxWorkers: 1}
	for _, job := range jobs {
		c.PeriodicJobs = append(c.PeriodicJobs, river.NewPeriodicJob(times, func() (river.JobArgs, *river.InsertOpts) { return job, opts }, nil))
	}
	worker := river.WorkFunc(func(ctx context.Context, job *river.Job[T]) error {
		err := work(ctx, job.Args)
		if err != nil && serving.Err() != nil {
			return river.JobSnooze(0) // for the next daemon
		}
		return err
	})
	river.AddWorker(c.Workers, leased[T]{worker, serving, d.work.DB})
}

// retrain runs the command of that name, as cron would. In a process of its
// own it gets only the processor time that tiles leave, and if it runs out of
// memory they go on.
func (d *daemon) retrain(ctx context.Context, job retrainJob) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, "retrain", string(job.Model), "--json")
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), d.retrainSettings()...), &stdout, &stderr
	// On Linux each thread has a priority, and a group's is that of all its threads.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	const lowest = 19
	if err := syscall.Setpriority(syscall.PRIO_PGRP, cmd.Process.Pid, lowest); err != nil {
		d.Log.Warn("retraining competes with tiles, since its priority cannot be lowered", "cause", err)
	}
	ended := cmd.Wait()
	var report retrain.Report
	if err := json.Unmarshal(stdout.Bytes(), &report); err != nil {
		return fmt.Errorf("retrain %s gave no report (%w): %.1000s", job.Model, cmp.Or(ended, err), stderr.String())
	}
	logRetraining(ctx, d.Log.With("kind", job.Model), report)
	return nil
}

// retrainSettings returns the settings that retrain uses as variables, since some may have come from flags.
func (d *daemon) retrainSettings() (environ []string) {
	s := d.Settings
	for key, value := range map[string]any{
		"config": d.ConfigPath, "database": s.Database.Database, "device": s.Device.Device,
		"sources": kong.JoinEscaped(s.Sources.Sources, ','), "s3_endpoint": s.S3Endpoint, "s3_region": s.S3Region,
		"s3_role": s.S3Role, "s3_access_key": s.S3AccessKey, "s3_secret_key": s.S3SecretKey,
		"retrain_fraction": s.RetrainFraction, "retrain_keep_baseline": s.RetrainKeepBaseline,
	} {
		environ = append(environ, fmt.Sprintf("NIGHTSHIFT_%s=%v", strings.ToUpper(key), value))
	}
	return environ
}

func logRetraining(ctx context.Context, log *slog.Logger, report retrain.Report) {
	if report.Error != "" {
		log.Error("retraining failed", "cause", report.Error)
	}
	for _, r := range report.Results {
		for _, held := range r.Held {
			log.Warn("a batch of labels is held for an operator", "batch", held.Batch, "file", held.File, "reason", held.Reason)
		}
		level := map[retrain.Outcome]slog.Level{retrain.Failed: slog.LevelError, retrain.NothingNew: slog.LevelDebug}[r.Outcome]
		log.Log(ctx, level, "retraining ended", "scope", r.Scope, "outcome", r.Outcome, "challenger", r.Challenger, "reason", r.Reason)
	}
}
