// The Go driver: one client process, which runs one job. bench/src/protocol.rs describes the
// messages, and bench/src/worker/callers.rs is the model for the timing.
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"log"
	"math"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"
)

type job struct {
	Implementation string
	Workload       struct {
		Kind   string
		Micros int64
		Bytes  int
		Rate   int
		PerMs  int64 `json:"per_ms"`
	}
	Pace struct {
		Kind      string
		GapUs     uint64 `json:"gap_us"`
		MeanGapUs uint64 `json:"mean_gap_us"`
	}
	Names       uint64
	Callers     uint64
	Redis       string
	Prefix      string
	CounterFile string `json:"counter_file"`
	Round       uint64
	FirstCaller uint64 `json:"first_caller"`
	LeadInMs    int64  `json:"lead_in_ms"`
	RoundMs     int64  `json:"round_ms"`
}

type tally struct {
	Operations uint64  `json:"operations"`
	InRound    uint64  `json:"in_round"`
	Effect     int64   `json:"effect"`
	WaitsUs    []int64 `json:"waits_us"`
}

// An operation acts on one name, and returns its effect and how long it has waited since began.
type operation func(name string, index uint64, began time.Time) (int64, time.Duration)

func main() {
	input := bufio.NewScanner(os.Stdin)
	input.Scan()
	var job job
	check(json.Unmarshal(input.Bytes(), &job))
	perform := job.operation()

	fmt.Println("ready")
	input.Scan()
	start := time.Now().Add(time.Until(time.UnixMicro(must(strconv.ParseInt(input.Text(), 10, 64)))))

	cpuBefore := cpuMicros()
	tallies := make([]tally, job.Callers)
	var callers sync.WaitGroup
	for i := range job.Callers {
		callers.Go(func() { tallies[i] = job.call(perform, job.FirstCaller+i, start) })
	}
	callers.Wait()
	report := map[string]any{"callers": tallies, "cpu_us": cpuMicros() - cpuBefore}
	check(json.NewEncoder(os.Stdout).Encode(report))
}

func (job *job) call(perform operation, caller uint64, start time.Time) tally {
	roundStart := start.Add(time.Duration(job.LeadInMs) * time.Millisecond)
	roundEnd := roundStart.Add(time.Duration(job.RoundMs) * time.Millisecond)
	tally := tally{WaitsUs: []int64{}}
	due, now := start, time.Now()
	for index := uint64(0); ; index++ {
		draw := job.draw(caller, index)
		switch job.Pace.Kind {
		case "beat":
			due = start.Add(time.Duration(job.Pace.GapUs*index) * time.Microsecond)
		case "random":
			gap := -math.Log(1-float64(draw)/(1<<53)) * float64(job.Pace.MeanGapUs)
			due = due.Add(time.Duration(gap) * time.Microsecond)
		default:
			if now.After(due) {
				due = now
			}
		}
		if !due.Before(roundEnd) {
			return tally
		}
		began := due
		if due.After(now) {
			time.Sleep(time.Until(due))
			began = time.Now()
		}
		effect, wait := perform(job.name(draw%job.Names), index, began)
		now = time.Now()

		tally.Operations++
		tally.Effect += effect
		if !now.Before(roundStart) {
			tally.WaitsUs = append(tally.WaitsUs, max(wait.Microseconds(), 0))
			if now.Before(roundEnd) {
				tally.InRound++
			}
		}
	}
}

func (job *job) draw(caller, index uint64) uint64 {
	bits := (job.Round<<52 + caller<<32 + index + 1) * 0x9e3779b97f4a7c15
	bits = (bits ^ bits>>30) * 0xbf58476d1ce4e5b9
	bits = (bits ^ bits>>27) * 0x94d049bb133111eb
	return (bits ^ bits>>31) >> 11
}

func (job *job) name(number uint64) string {
	return job.Prefix + strconv.FormatUint(number, 10)
}

func cpuMicros() int64 {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return (usage.Utime.Nano() + usage.Stime.Nano()) / 1000
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
