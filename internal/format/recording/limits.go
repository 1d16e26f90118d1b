package recording

import "fmt"

// A list item of two bytes can decode to a struct of two hundred, so a line's
// length alone does not bound its memory.
const (
	maxLineBytes = 32 << 20
	maxItems     = 250_000
	maxFields    = 1_000_000
	maxClusters  = 10_000
	// bytesPerItem bounds a whole file, since a fleet's replay holds a line of each cluster.
	bytesPerItem = 16
)

// budget counts what the lines so far have used.
type budget struct{ bytes, items int }

func (b *budget) admit(line []byte) error {
	items, fields := count(line)
	b.bytes, b.items = b.bytes+len(line), b.items+items
	switch {
	case items > maxItems || fields > maxFields:
		return fmt.Errorf("has more than %d list items or %d fields", maxItems, maxFields)
	case b.items > maxItems+b.bytes/bytesPerItem:
		return fmt.Errorf("takes the file past one list item in %d bytes", bytesPerItem)
	default:
		return nil
	}
}

// count measures JSON without decoding it, and stops at a limit.
func count(line []byte) (items, fields int) {
	var open []byte
	for i, quoted := 0, false; i < len(line) && items <= maxItems && fields <= maxFields; i++ {
		switch c := line[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == ']' || c == '}':
			open = open[:max(len(open)-1, 0)]
		case c == '[' || c == '{' || (c == ',' && len(open) > 0):
			if c != ',' {
				open = append(open, c)
			}
			if open[len(open)-1] == '[' {
				items++
			} else {
				fields++
			}
		}
	}
	return items, fields
}
