import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Path;
import org.apache.hadoop.conf.Configuration;
import org.apache.parquet.HadoopReadOptions;
import org.apache.parquet.column.ParquetProperties.WriterVersion;
import org.apache.parquet.column.page.PageReadStore;
import org.apache.parquet.example.data.simple.convert.GroupRecordConverter;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.ParquetFileWriter;
import org.apache.parquet.hadoop.example.ExampleParquetWriter;
import org.apache.parquet.hadoop.metadata.CompressionCodecName;
import org.apache.parquet.io.ColumnIOFactory;
import org.apache.parquet.io.LocalInputFile;
import org.apache.parquet.io.LocalOutputFile;

/**
 * Writes the rows of Parquet files anew with parquet-java, Spark's writer. Each line of input is one job, with
 * tab-separated fields: from, to, v1 or v2, codec, rows in a group, rows in a page, dictionary bytes, bloom filters.
 */
public class Rewrite {
  public static void main(String[] args) throws IOException {
    var jobs = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = jobs.readLine()) != null; ) {
      rewrite(line.split("\t"));
      System.out.println("done");
    }
  }

  private static final Configuration CONF = new Configuration(false);

  private static void rewrite(String[] job) throws IOException {
    int dictionaryBytes = Integer.parseInt(job[6]);
    var input = new LocalInputFile(Path.of(job[0]));
    try (var reader = ParquetFileReader.open(input, HadoopReadOptions.builder(CONF).build())) {
      var schema = reader.getFileMetaData().getSchema();
      try (var writer = ExampleParquetWriter.builder(new LocalOutputFile(Path.of(job[1])))
          .withConf(CONF)
          .withType(schema)
          .withWriteMode(ParquetFileWriter.Mode.OVERWRITE)
          .withWriterVersion(WriterVersion.fromString(job[2]))
          .withCompressionCodec(CompressionCodecName.valueOf(job[3]))
          .withRowGroupRowCountLimit(Integer.parseInt(job[4]))
          .withPageRowCountLimit(Integer.parseInt(job[5]))
          .withMinRowCountForPageSizeCheck(1)
          .withDictionaryEncoding(dictionaryBytes > 0)
          .withDictionaryPageSize(Math.max(dictionaryBytes, 64))
          .withBloomFilterEnabled(Boolean.parseBoolean(job[7]))
          .withMaxBloomFilterBytes(1024)
          .build()) {
        for (PageReadStore group; (group = reader.readNextRowGroup()) != null; ) {
          var rows = new ColumnIOFactory().getColumnIO(schema).getRecordReader(group, new GroupRecordConverter(schema));
          for (long i = 0; i < group.getRowCount(); i++) {
            writer.write(rows.read());
          }
        }
      }
    }
  }
}
