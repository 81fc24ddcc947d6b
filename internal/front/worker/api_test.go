package worker

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/winnow/winnow/internal/testing/apirecord"
)

func TestSparkAPI(t *testing.T) {
	var promises []string
	for _, name := range optionNames() {
		promises = append(promises, "option "+name)
	}
	sources, err := filepath.Glob("../../../spark/src/main/java/dev/winnow/spark/*.java")
	check(t, err)
	for _, source := range sources {
		text, err := os.ReadFile(source)
		check(t, err)
		for kind, pattern := range map[string]string{
			"class":   `(?m)^public final class (\w+)`,
			"method":  `(?m)^  public static Summary (\w+\(.*\)) \{$`,
			"format":  `shortName\(\) \{\s+return "(\w+)"`,
			"option":  `options\.get(?:OrDefault)?\("(\w+)"`,
			"setting": `conf\.get\w*\("(spark\.winnow\.\w+)"`,
		} {
			for _, found := range regexp.MustCompile(pattern).FindAllSubmatch(text, -1) {
				promises = append(promises, kind+" "+string(found[1]))
			}
		}
	}
	apirecord.Check(t, "../../../api/spark.txt", promises)
}
