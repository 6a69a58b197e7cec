package frame

import "reflect"

// otherItemsMax bounds the array items of every request but Produce. An item
// can be one byte long, and its answer takes hundreds.
const otherItemsMax = 500_000

// decodedItems counts the array items in a decoded request, and stops once they are too many.
func decodedItems(v reflect.Value) (items int) {
	switch kind := v.Kind(); {
	case kind == reflect.Pointer:
		return decodedItems(v.Elem())
	case kind == reflect.Struct:
		for i := range v.NumField() { //nolint:modernize // Fields describes each field too, which a Fetch cannot afford
			items += decodedItems(v.Field(i))
		}
	case kind == reflect.Slice && v.Type().Elem().Kind() != reflect.Uint8:
		items = v.Len()
		for i := 0; i < v.Len() && items <= otherItemsMax; i++ {
			items += decodedItems(v.Index(i))
		}
	}
	return items
}
