package winnow

// Budget is how much of a window is in use, in tokens.
type Budget struct {
	Used int
	// Window is the model's window less the reserve for output.
	Window int
}

// Ratio returns Used ÷ Window, or 0 if there is no window.
func (b Budget) Ratio() float64 {
	if b.Window <= 0 {
		return 0
	}
	return float64(b.Used) / float64(b.Window)
}

// RequiredStages lists, lowest first, the stages whose rung the usage strictly exceeds.
func (b Budget) RequiredStages() []Stage {
	var required []Stage
	for _, s := range Stages() {
		if b.Window > 0 && b.Used > percentOf(b.Window, s.Percent()) {
			required = append(required, s)
		}
	}
	return required
}

// percentOf rounds down, in integers: exact at the rungs, and safe for any window.
func percentOf(n, percent int) int { return n/100*percent + n%100*percent/100 }
