// The provider's own main embeds a generated schema that its Go module lacks. Only code
// generation reads that schema, so an empty one serves.
package main

import "github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/provider"

func main() {
	empty := []byte("{}")
	provider.Serve("kubernetes", "4.25.0", empty, empty)
}
