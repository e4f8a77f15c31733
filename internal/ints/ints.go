// Package ints rounds whole numbers that are not negative.
package ints

// CeilDiv is n/divisor, rounded up.
func CeilDiv(n, divisor int) int { return (n + divisor - 1) / divisor }

// RoundUp is the least multiple that is n or more.
func RoundUp(n, multiple int) int { return CeilDiv(n, multiple) * multiple }
