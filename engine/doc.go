// Package engine turns a recipe into a clip with MiniMax-H3.
//
// A [Model] checks a [Recipe] and makes a [Plan] of it, without loading weights. An [Engine] joins
// a model to a device and starts a [Run], which advances one step at a time, can be saved between
// any two, and can be decoded after any.
//
// The same recipe, model, device and precision give the same bytes.
package engine
