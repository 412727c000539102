// Package chart draws the picture of a tensor as a PNG.
package chart

import (
	"fmt"
	"image/color"
	"io"
	"math"

	"github.com/dustin/go-humanize"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"

	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/internal/escape"
	"github.com/ggufs/ggufs/internal/inspect"
)

// Side is the most cells that the heat map has room for, across or down.
const Side = 512

// Sizes are in pixels.
const width, height, heatRight, barRight, top, margin = 1400, 760, 740, 830, 690, 14

// Write draws a heat map and a histogram.
func Write(w io.Writer, t *formats.Tensor, p *inspect.Picture) error {
	image := vgimg.NewWith(vgimg.UseWH(width, height), vgimg.UseDPI(int(vg.Inch)))
	page := draw.New(image)
	area := func(left, right vg.Length) draw.Canvas { return draw.Crop(page, left, right-width, margin, top-height) }

	heat := newHeatMap(t, p)
	heat.plot().Draw(area(margin, heatRight))
	heat.colourBar().Draw(draw.Crop(area(heatRight+margin, barRight), 0, 0, 42, -22))
	histogram(&p.Histogram).Draw(area(barRight+3*margin, width-margin))

	figures := fmt.Sprintf("%s zeros, %s NaN, %s infinite", humanize.Comma(p.Zeros), humanize.Comma(p.NaN), humanize.Comma(p.Inf))
	if p.Finite > 0 {
		figures = fmt.Sprintf("min %.4g, max %.4g, mean %.4g, std %.4g, %s", p.Min, p.Max, p.Mean, p.Std(), figures)
	}
	style := newPlot("", "", "").Title.TextStyle
	style.XAlign, style.Font.Size = draw.XLeft, 20
	page.FillText(style, vg.Point{X: margin, Y: height - margin}, fmt.Sprintf("%.100s   %s [%s]", escape.Text(t.Name), t.Type, t.Shape))
	style.Font.Size = 15
	page.FillText(style, vg.Point{X: margin, Y: height - margin - 26}, figures)
	_, err := vgimg.PngCanvas{Canvas: image}.WriteTo(w)
	return err
}

func newPlot(title, x, y string) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = title, x, y
	for _, style := range []*draw.TextStyle{&p.Title.TextStyle, &p.X.Label.TextStyle, &p.Y.Label.TextStyle, &p.X.Tick.Label, &p.Y.Tick.Label} {
		style.Font = font.Font{Typeface: "Liberation", Variant: "Sans", Size: 14}
	}
	p.Title.Padding = 6
	return p
}

func histogram(h *inspect.Histogram) *plot.Plot {
	p := newPlot("Histogram of the finite values", "value", "count (logarithmic)")
	bars := &plotter.Histogram{FillColor: color.RGBA{0x3b, 0x6e, 0xa5, 0xff}}
	// Heights are log10 plus a half, so that a count of one still has a bar.
	const foot = 0.5
	for i, n := range h.Used() {
		if n > 0 {
			bars.Bins = append(bars.Bins, plotter.HistogramBin{Min: h.Start(i), Max: h.Start(i + 1), Weight: math.Log10(float64(n)) + foot})
		}
	}
	if bars.Bins == nil {
		return p
	}
	bars.LineStyle = draw.LineStyle{Color: bars.FillColor, Width: 0.5}
	p.Add(bars)
	pad := (p.X.Max - p.X.Min) / 50
	p.X.Min, p.X.Max, p.X.Tick.Marker = p.X.Min-pad, p.X.Max+pad, valueTicks
	p.Y.Tick.Marker = plot.TickerFunc(func(_, high float64) (ticks []plot.Tick) {
		for power := 0.0; power+foot <= high; power++ {
			ticks = append(ticks, plot.Tick{Value: power + foot, Label: humanize.SIWithDigits(math.Pow(10, power), 0, "")})
		}
		return ticks
	})
	return p
}

// valueTicks keeps labels short at any magnitude.
var valueTicks = plot.TickerFunc(func(low, high float64) []plot.Tick {
	ticks := plot.DefaultTicks{}.Ticks(low, high)
	for i, tick := range ticks {
		if !tick.IsMinor() {
			ticks[i].Label = fmt.Sprintf("%.6g", float32(tick.Value))
		}
	}
	return ticks
})
