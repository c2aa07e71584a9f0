package preview

import (
	"image"
	"image/color"
	"image/draw"
	"math"

	"golang.org/x/image/font"
	"golang.org/x/image/font/basicfont"
	"golang.org/x/image/math/fixed"
)

// The inks differ in lightness as well as in hue.
var (
	paper     = color.RGBA{24, 24, 28, 255}
	textInk   = color.RGBA{225, 225, 225, 255}
	goodInk   = color.RGBA{110, 255, 150, 255}
	doubtInk  = color.RGBA{220, 170, 40, 255}
	spoiltInk = color.RGBA{255, 70, 130, 255}
	starInk   = color.RGBA{70, 130, 255, 255}
	faintInk  = color.RGBA{105, 105, 105, 255}
)

const lineHeight = 16

// write draws a line of text from its top left corner, and returns where it ends.
func write(dst draw.Image, at image.Point, ink color.RGBA, text string) (right int) {
	face := basicfont.Face7x13
	d := font.Drawer{Dst: dst, Src: image.NewUniform(ink), Face: face, Dot: fixed.P(at.X, at.Y+face.Ascent)}
	d.DrawString(text)
	return d.Dot.X.Ceil()
}

func circle(dst *image.RGBA, x, y, radius float64, ink color.RGBA) {
	for angle := 0.0; angle < 2*math.Pi; angle += 0.7 / radius {
		sin, cos := math.Sincos(angle)
		dst.SetRGBA(int(x+radius*cos), int(y+radius*sin), ink)
	}
}
