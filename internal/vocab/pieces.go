// Package vocab turns the pieces that tokenizers store into the bytes that they stand for.
package vocab

import (
	"strconv"
	"strings"

	"github.com/ggufs/ggufs/formats"
)

// A Kind is a type of token, numbered as in SentencePiece and GGUF.
type Kind int64

// The kinds of token.
const (
	Undefined Kind = iota
	Normal
	Unknown
	Control
	UserDefined
	Unused
	Byte
)

func (k Kind) String() string {
	if k < Undefined || k > Byte {
		k = Undefined
	}
	return [...]string{"undefined", "normal", "unknown", "control", "user_defined", "unused", "byte"}[k]
}

// Token decodes a piece: a normal one by rule, a byte by its number. Others keep their stored text.
func (k Kind) Token(piece string, rule Rule) formats.Token {
	if b, ok := hexByte(piece); ok && k == Byte {
		piece = b
	} else if k == Normal {
		piece = rule(piece)
	}
	return formats.Token{Text: piece, Type: k.String()}
}

func hexByte(piece string) (string, bool) {
	if len(piece) != len("<0x00>") || !strings.HasPrefix(piece, "<0x") || piece[5] != '>' {
		return "", false
	}
	b, err := strconv.ParseUint(piece[3:5], 16, 8)
	return string([]byte{byte(b)}), err == nil
}

// A Rule decodes a normal piece.
type Rule func(piece string) string

// SpaceMark stands for a space in SentencePiece.
const SpaceMark = "▁"

// Verbatim is the rule that changes nothing.
func Verbatim(piece string) string { return piece }

// Spaces is SentencePiece's rule.
func Spaces(piece string) string { return strings.ReplaceAll(piece, SpaceMark, " ") }

// alphabet maps GPT-2's printable stand-ins back to bytes; other characters have -1.
var alphabet = func() (bytes [256 + 68]int16) {
	moved := 256
	for b := range int16(256) {
		if bytes[b] = b; b <= 0x20 || 0x7f <= b && b <= 0xa0 || b == 0xad {
			bytes[b], bytes[moved] = -1, b
			moved++
		}
	}
	return bytes
}()

// ByteLevel is GPT-2's rule. A piece with a character outside its alphabet is taken literally.
func ByteLevel(piece string) string {
	decoded := make([]byte, 0, 64)
	for _, r := range piece {
		if int(r) >= len(alphabet) || alphabet[r] < 0 {
			return piece
		}
		decoded = append(decoded, byte(alphabet[r]))
	}
	return string(decoded)
}

// Nucleotides is ByteLevel for hybrid DNA vocabularies, whose k-mers end in padding and a marker.
func Nucleotides(piece string) string {
	if kmer, marked := strings.CutSuffix(piece, "\ue000"); marked {
		piece = strings.TrimRight(kmer, "N")
	}
	return ByteLevel(piece)
}

// Escapes is RWKV's rule: pieces are written as Python writes bytes.
func Escapes(piece string) string {
	var decoded []byte
	for i := 0; i < len(piece); i++ {
		c := piece[i]
		if c == '\\' && i+1 < len(piece) {
			i++
			c = piece[i]
			if short := strings.IndexByte("tnr", c); short >= 0 {
				c = "\t\n\r"[short]
			} else if c == 'x' && i+2 < len(piece) {
				if b, err := strconv.ParseUint(piece[i+1:i+3], 16, 8); err == nil {
					c, i = byte(b), i+2
				}
			}
		}
		decoded = append(decoded, c)
	}
	return string(decoded)
}
