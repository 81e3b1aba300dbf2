package provider

import "math"

// MediaPrice says what media costs, in tokens.
type MediaPrice struct {
	// Page is the cost of one page of a PDF, with its text and its picture.
	Page int
	// AudioSecond is the cost of one second of sound.
	AudioSecond int

	image imageRule
}

// VideoSecond is the cost of one second of video with its sound. The figure is Gemini's, and serves
// for every family.
const VideoSecond = 300

// imageRule prices an image of w by h pixels.
type imageRule func(w, h float64, detail string) float64

// Image returns the tokens in an image. An image of unknown size is taken for a large screenshot,
// which reaches the limit of most models.
func (m *MediaPrice) Image(width, height int, detail string) int {
	if width <= 0 || height <= 0 {
		width, height = 2560, 1440
	}
	const longest = 1 << 16 // This is more than any provider accepts, and too little to overflow a sum.
	w, h := shrink(float64(width), float64(height), longest/float64(max(width, height)))
	return int(math.Ceil(m.image(w, h, detail)))
}

// shrink scales an image by a factor, unless that would enlarge it.
func shrink(w, h, factor float64) (float64, float64) {
	if factor >= 1 {
		return w, h
	}
	return max(math.Round(w*factor), 1), max(math.Round(h*factor), 1)
}

// squares returns how many squares of that side cover an image.
func squares(w, h, side float64) float64 { return math.Ceil(w/side) * math.Ceil(h/side) }
