package chart

import (
	"cmp"
	"fmt"
	"image"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/palette"
	"gonum.org/v1/plot/palette/moreland"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/ggufs/ggufs/formats"
	"github.com/ggufs/ggufs/internal/inspect"
)

var (
	badColour     = color.RGBA{0xff, 0x00, 0xff, 0xff}
	outlierColour = color.RGBA{0x00, 0xe0, 0x40, 0xff}
)

// mostRings is how many outliers, and how many bad cells, are circled.
const mostRings = 40

type heatMap struct {
	*inspect.Picture
	shape   formats.Shape
	colours palette.ColorMap
	// pooled cells show magnitudes, as the sign of the largest among many is noise.
	pooled        bool
	outliers, bad []int
}

func newHeatMap(t *formats.Tensor, p *inspect.Picture) *heatMap {
	h := &heatMap{Picture: p, shape: t.Shape, pooled: p.CellRows*p.CellColumns > 1}
	size := func(cell int) float64 { return math.Abs(float64(p.Cells[cell])) }
	var finite []int
	for cell := range p.Cells {
		if size(cell) <= math.MaxFloat32 {
			finite = append(finite, cell)
		} else {
			h.bad = append(h.bad, cell)
		}
	}
	// The scale ends short of the outliers, which would wash out the rest. They get rings instead.
	slices.SortStableFunc(finite, func(a, b int) int { return cmp.Compare(size(b), size(a)) })
	limit := 1.0
	if len(finite) > 0 {
		limit = cmp.Or(size(finite[len(finite)/200]), size(finite[0]), limit)
	}
	for _, cell := range finite[:min(len(finite), mostRings)] {
		if size(cell) > 2*limit {
			h.outliers = append(h.outliers, cell)
		}
	}
	if h.colours = moreland.BlackBody(); !h.pooled {
		h.colours = moreland.SmoothBlueRed()
		h.colours.SetMin(-limit)
	}
	h.colours.SetMax(limit)
	return h
}

func (h *heatMap) colour(v float64) color.Color {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return badColour
	}
	if h.pooled {
		v = math.Abs(v)
	}
	c, err := h.colours.At(max(min(v, h.colours.Max()), h.colours.Min()))
	if err != nil {
		return color.White
	}
	return c
}

func (h *heatMap) plot() *plot.Plot {
	title := "Values"
	if h.pooled {
		title = fmt.Sprintf("Largest magnitude in each %d x %d block", h.CellRows, h.CellColumns)
	}
	if len(h.bad) > 0 {
		title += "; magenta: NaN or infinity"
	}
	if len(h.outliers) > 0 {
		title += "; green rings: outliers"
	}
	rows := "row"
	if len(h.shape) > 2 {
		rows = fmt.Sprintf("row (%s slices of %d, stacked)", h.shape[:len(h.shape)-2], h.shape[len(h.shape)-2])
	}
	p := newPlot(title, "column", rows)
	p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = 0, float64(h.Columns*h.CellColumns), 0, float64(h.Rows*h.CellRows)
	p.Y.Scale, p.X.Tick.Marker, p.Y.Tick.Marker = plot.InvertedScale{Normalizer: plot.LinearScale{}}, indexTicks, indexTicks
	p.Add(h)
	return p
}

// Plot gives each pixel the colour of its cell, as a smoothing scaler would blur single cells away.
func (h *heatMap) Plot(c draw.Canvas, _ *plot.Plot) {
	colours := make([]color.Color, len(h.Cells))
	for cell, v := range h.Cells {
		colours[cell] = h.colour(float64(v))
	}
	area := vg.Rectangle{Min: whole(c.Min), Max: whole(c.Max)}
	across, down := int64(area.Size().X), int64(area.Size().Y)
	pixels := image.NewRGBA(image.Rect(0, 0, int(across), int(down)))
	for y := range down {
		for x := range across {
			pixels.Set(int(x), int(y), colours[y*h.Rows/down*h.Columns+x*h.Columns/across])
		}
	}
	c.DrawImage(area, pixels)
	ring := func(cells []int, colour color.Color) {
		step := len(cells)/(mostRings+1) + 1
		for i := 0; i < len(cells); i += step {
			row, column := int64(cells[i])/h.Columns, int64(cells[i])%h.Columns
			c.DrawGlyphNoClip(draw.GlyphStyle{Color: colour, Radius: 7, Shape: thickRing{}}, vg.Point{
				X: c.X((float64(column) + 0.5) / float64(h.Columns)), Y: c.Y(1 - (float64(row)+0.5)/float64(h.Rows)),
			})
		}
	}
	ring(h.outliers, outlierColour)
	ring(h.bad, badColour)
}

func whole(p vg.Point) vg.Point { return vg.Point{X: vg.Length(int(p.X)), Y: vg.Length(int(p.Y))} }

type thickRing struct{}

func (thickRing) DrawGlyph(c *draw.Canvas, style draw.GlyphStyle, at vg.Point) {
	var circle vg.Path
	circle.Move(vg.Point{X: at.X + style.Radius, Y: at.Y})
	circle.Arc(at, style.Radius, 0, 2*math.Pi)
	c.SetLineStyle(draw.LineStyle{Color: style.Color, Width: 2.5})
	c.Stroke(circle)
}

func (h *heatMap) colourBar() *plot.Plot {
	p := newPlot("", "", "")
	p.HideX()
	p.Y.Tick.Marker = valueTicks
	p.Add(&plotter.ColorBar{ColorMap: h.colours, Vertical: true, Colors: 128})
	return p
}

// indexTicks labels whole numbers only.
var indexTicks = plot.TickerFunc(func(low, high float64) (ticks []plot.Tick) {
	for _, tick := range (plot.DefaultTicks{}).Ticks(low, high) {
		if !tick.IsMinor() && tick.Value == math.Trunc(tick.Value) {
			ticks = append(ticks, plot.Tick{Value: tick.Value, Label: fmt.Sprintf("%.0f", tick.Value)})
		}
	}
	return ticks
})
