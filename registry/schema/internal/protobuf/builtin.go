package protobuf

import (
	"fmt"
	"strings"

	"github.com/bufbuild/protocompile"
	_ "google.golang.org/genproto/googleapis/type/calendarperiod"
	_ "google.golang.org/genproto/googleapis/type/color"
	_ "google.golang.org/genproto/googleapis/type/date"
	_ "google.golang.org/genproto/googleapis/type/datetime"
	_ "google.golang.org/genproto/googleapis/type/dayofweek"
	_ "google.golang.org/genproto/googleapis/type/decimal"
	_ "google.golang.org/genproto/googleapis/type/expr"
	_ "google.golang.org/genproto/googleapis/type/fraction"
	_ "google.golang.org/genproto/googleapis/type/interval"
	_ "google.golang.org/genproto/googleapis/type/latlng"
	_ "google.golang.org/genproto/googleapis/type/localized_text"
	_ "google.golang.org/genproto/googleapis/type/money"
	_ "google.golang.org/genproto/googleapis/type/month"
	_ "google.golang.org/genproto/googleapis/type/phone_number"
	_ "google.golang.org/genproto/googleapis/type/postaladdress"
	_ "google.golang.org/genproto/googleapis/type/quaternion"
	_ "google.golang.org/genproto/googleapis/type/timeofday"
	"google.golang.org/protobuf/reflect/protoregistry"
)

const descriptorFile = "google/protobuf/descriptor.proto"

// builtIn returns a file that clients import with no reference. The packages above register those of google/type.
func builtIn(path string) (protocompile.SearchResult, error) {
	return protocompile.WithStandardImports(protocompile.ResolverFunc(func(path string) (found protocompile.SearchResult, err error) {
		if text := confluentFile(path); text != "" {
			return protocompile.SearchResult{Source: strings.NewReader(`syntax = "proto3";` + text)}, nil
		}
		if strings.HasPrefix(path, "google/type/") {
			found.Desc, _ = protoregistry.GlobalFiles.FindFileByPath(path)
		}
		if found.Desc == nil {
			return found, fmt.Errorf("no reference is named %q, and that file is not built in", path)
		}
		return found, nil
	})).FindFileByPath(path)
}

// confluentFile declares the names and numbers that Confluent's clients use on the wire.
func confluentFile(path string) string {
	switch path {
	case metaFile:
		return `package confluent;
			import "google/protobuf/descriptor.proto";
			message Meta { string doc = 1; map<string, string> params = 2; repeated string tags = 3; repeated Rule rules = 4; }
			message Rule { string name = 1; string doc = 2; string expr = 3; string sql = 4; }
			extend google.protobuf.FileOptions { Meta file_meta = 1088; }
			extend google.protobuf.MessageOptions { Meta message_meta = 1088; }
			extend google.protobuf.FieldOptions { Meta field_meta = 1088; }
			extend google.protobuf.EnumOptions { Meta enum_meta = 1088; }
			extend google.protobuf.EnumValueOptions { Meta enum_value_meta = 1088; }`
	case "confluent/type/decimal.proto":
		return `package confluent.type; message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }`
	case "confluent/type/variant.proto":
		return `package confluent.type; message Variant { bytes metadata = 1; bytes value = 2; }`
	}
	return ""
}
