package config

import (
	"fmt"
	"time"

	"github.com/robfig/cron/v3"
)

// Retraining is how challengers are trained.
type Retraining struct {
	RetrainFraction     float64 `setting:"" group:"Retraining" default:"1" help:"Share of the training schedule that a challenger gets."`
	RetrainKeepBaseline bool    `setting:"" group:"Retraining" help:"Give a challenger its champion's XGBoost model, so that libxgboost is not needed."`
}

// Validate is kong's hook for checking values.
func (r Retraining) Validate() error {
	if !(r.RetrainFraction > 0 && r.RetrainFraction <= 100) {
		return fmt.Errorf("retrain_fraction is %g, and must be above 0 and at most 100", r.RetrainFraction)
	}
	return nil
}

// Schedule is when the daemon retrains.
type Schedule struct {
	RetrainSchedule string `setting:"" group:"Retraining" placeholder:"CRON" help:"When to retrain both kinds of model, as in \"0 14 * * *\", in the daemon's time zone; by default never."`
}

// Times returns the schedule, or nil if there is none.
func (s Schedule) Times() (cron.Schedule, error) {
	if s.RetrainSchedule == "" {
		return nil, nil
	}
	times, err := cron.ParseStandard(s.RetrainSchedule)
	if err != nil {
		return nil, fmt.Errorf("retrain_schedule must be as in a crontab, such as \"0 14 * * *\" or \"@weekly\": %w", err)
	}
	if times.Next(time.Now()).IsZero() {
		return nil, fmt.Errorf("retrain_schedule is %q, and that day never comes", s.RetrainSchedule)
	}
	return times, nil
}
