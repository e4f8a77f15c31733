package canvas

import "image"

// Top cuts that many rows, or all there are, off the top of a box.
func Top(box image.Rectangle, rows int) (top, rest image.Rectangle) {
	top, rest = box, box
	top.Max.Y = box.Min.Y + max(0, min(rows, box.Dy()))
	rest.Min.Y = top.Max.Y
	return top, rest
}

// Bottom cuts rows off the bottom of a box.
func Bottom(box image.Rectangle, rows int) (bottom, rest image.Rectangle) {
	rest, bottom = Top(box, box.Dy()-rows)
	return bottom, rest
}

// Left cuts columns off the left of a box.
func Left(box image.Rectangle, columns int) (left, rest image.Rectangle) {
	left, rest = box, box
	left.Max.X = box.Min.X + max(0, min(columns, box.Dx()))
	rest.Min.X = left.Max.X
	return left, rest
}

// Right cuts columns off the right of a box.
func Right(box image.Rectangle, columns int) (right, rest image.Rectangle) {
	rest, right = Left(box, box.Dx()-columns)
	return right, rest
}

// Row returns one row of a box, which is empty if the box has no such row.
func Row(box image.Rectangle, index int) image.Rectangle {
	return image.Rect(box.Min.X, box.Min.Y+index, box.Max.X, box.Min.Y+index+1).Intersect(box)
}

// Pad shrinks a box by columns at each side and rows at each end.
func Pad(box image.Rectangle, columns, rows int) image.Rectangle {
	return Centre(box, box.Dx()-2*columns, box.Dy()-2*rows)
}

// Centre returns a box of at most that size in the middle of another.
func Centre(box image.Rectangle, columns, rows int) image.Rectangle {
	size := image.Pt(max(0, min(columns, box.Dx())), max(0, min(rows, box.Dy())))
	corner := box.Min.Add(box.Size().Sub(size).Div(2))
	return image.Rectangle{corner, corner.Add(size)}
}

// Grid divides a box into equal cells, row by row.
func Grid(box image.Rectangle, columns, rows int) []image.Rectangle {
	size := image.Pt(box.Dx()/columns, box.Dy()/rows)
	box = Centre(box, size.X*columns, size.Y*rows)
	cells := make([]image.Rectangle, columns*rows)
	for i := range cells {
		corner := box.Min.Add(image.Pt(i%columns*size.X, i/columns*size.Y))
		cells[i] = image.Rectangle{corner, corner.Add(size)}
	}
	return cells
}
