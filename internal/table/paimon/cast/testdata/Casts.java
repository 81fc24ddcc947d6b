import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.util.*;
import org.apache.paimon.casting.*;
import org.apache.paimon.data.*;
import org.apache.paimon.types.*;

/**
 * Prints what Paimon 2.1.0's own casts give, for every pair of the types below.
 *
 * <p>java -Duser.timezone=UTC -cp PAIMON_BUNDLE_JAR Casts.java | gzip -9n > casts.tsv.gz
 */
public class Casts {
    static final String TEXTS = "| |a|héllo wörld|😀😀😀😀|true|YES|t|No|0|1|-1|+7|007|127|128|-129|32768|2147483647|2147483648"
            + "|-9223372036854775808|9223372036854775808|1.9|-1.9|.5|5.|.|-|1.2.3|1.x|1_0|0x10| 12|12 |1e3|1E-3|1e400|1.5f|2d|NaN|-NaN"
            + "|Infinity|-Infinity|inf|nan|0.005|-0.005|999.995|16777217|0.1|-0|1700000000123|-1500"
            + "|2024-02-29|2023-02-29|2024-2-3|2024-02|2024-13-01|0001-01-01|2024-02-29 13:14:15|2024-02-29 1:2:3.5|2024-02-29 13:14"
            + "|1969-12-31 23:59:59.987654321|2024-02-29T13:14|2024-02-29T13:14:15.123456789|2024-02-29 13:14:61|2024-02-29T13:14:15Z"
            + "|13:14|1:2:3|13:14:15.5|13:14:15.1234|13:14:15.1235|23:59:59.999";

    static final String[][] TYPES = {
        {"BOOLEAN", "1|0"},
        {"TINYINT", "0|1|-128|127"},
        {"SMALLINT", "256|-32768|999|1000"},
        {"INT", "0|-1|2147483647|-2147483648|16777217|65536"},
        {"BIGINT", "0|1700000000|-5|9223372036854775807|-9223372036854775808|9007199791611905|4294967296"},
        {"FLOAT", "0|-0.0|0.1|-2.5|300.7|0.001|0.0009|9999999|1e7|3.4028235e38|1.4e-45|NaN|Infinity|-Infinity"},
        {"DOUBLE", "0|-0.0|0.1|1.005|-2.5|40000.9|0.001|1.25e-4|1e7|2147483648|-3e9|9.223372036854775807e18|1e300|4.9e-324|NaN|-Infinity"},
        {"DECIMAL(5, 2)", "0|2|-5|150|-250|99999|-99995"},
        {"DECIMAL(2, 2)", "0|99|-49"},
        {"DECIMAL(6, 3)", "5|-4|999995"},
        {"DECIMAL(18, 9)", "999999999999999999|-123456789012345678|1"},
        {"DECIMAL(38, 0)", "99999999999999999999999999999999999999|-18446744073709551617|7"},
        {"DECIMAL(38, 20)", "-99999999999999999999999999999999999999|150000000000000000000|1"},
        {"STRING", TEXTS},
        {"VARCHAR(3)", "|ab|héé"},
        {"CHAR(5)", "12   |abcde"},
        {"BYTES", "|ab|abcdé"},
        {"VARBINARY(2)", "a"},
        {"BINARY(4)", "abcd"},
        {"DATE", "0|-1|19782|-719162|2932896"},
        {"TIME(0)", "0|45005000"},
        {"TIME(2)", "0|45005120|45005100"},
        {"TIME(3)", "0|45005120|86399999|1"},
        {"TIMESTAMP(0)", "0|1709212455000000000|-1000000000"},
        {"TIMESTAMP(2)", "1709212455120000000|-10000000"},
        {"TIMESTAMP(3)", "1709212455100000000|-1000000|-1500000000"},
        {"TIMESTAMP(6)", "1709212455123456000|-1000|0"},
        {"TIMESTAMP(7)", "1709212455123456700"},
        {"TIMESTAMP(9)", "1709212455123456789|-1|-1999999999|1709212455000000001"},
        {"TIMESTAMP(6) WITH LOCAL TIME ZONE", "1709212455123456000|-1000"},
    };

    // Decimals are unscaled, and timestamps are nanoseconds.
    static Object parse(DataType type, String s) {
        switch (type.getTypeRoot()) {
            case BOOLEAN: return s.equals("1");
            case TINYINT: return Byte.valueOf(s);
            case SMALLINT: return Short.valueOf(s);
            case INTEGER: case DATE: case TIME_WITHOUT_TIME_ZONE: return Integer.valueOf(s);
            case BIGINT: return Long.valueOf(s);
            case FLOAT: return Float.valueOf(s);
            case DOUBLE: return Double.valueOf(s);
            case DECIMAL:
                DecimalType d = (DecimalType) type;
                return Decimal.fromBigDecimal(new BigDecimal(s).movePointLeft(d.getScale()), d.getPrecision(), d.getScale());
            case CHAR: case VARCHAR: return BinaryString.fromString(s);
            case BINARY: case VARBINARY: return s.getBytes(StandardCharsets.UTF_8);
            default:
                long nanos = Long.parseLong(s);
                return Timestamp.fromEpochMillis(Math.floorDiv(nanos, 1000000L), (int) Math.floorMod(nanos, 1000000L));
        }
    }

    static String show(Object v) {
        if (v instanceof Boolean b) return b ? "1" : "0";
        if (v instanceof Decimal d) return d.toBigDecimal().unscaledValue().toString();
        if (v instanceof BinaryString s) return show(s.toBytes());
        if (v instanceof byte[] b) return "x" + HexFormat.of().formatHex(b);
        if (v instanceof Timestamp t) {
            return BigDecimal.valueOf(t.getMillisecond()).movePointRight(6).add(BigDecimal.valueOf(t.getNanoOfMillisecond())).toPlainString();
        }
        return String.valueOf(v);
    }

    @SuppressWarnings("unchecked")
    public static void main(String[] args) {
        for (String[] from : TYPES) {
            for (String[] to : TYPES) {
                if (from == to) continue;
                DataType source = DataTypeJsonParser.parseAtomicTypeSQLString(from[0]);
                var cast = (CastExecutor<Object, Object>) CastExecutors.resolve(source, DataTypeJsonParser.parseAtomicTypeSQLString(to[0]));
                if (cast == null) {
                    System.out.println(from[0] + "\t" + to[0] + "\t\trefused");
                    continue;
                }
                for (String text : from[1].split("\\|")) {
                    String result;
                    try {
                        result = show(cast.cast(parse(source, text)));
                    } catch (RuntimeException e) {
                        result = "error";
                    }
                    System.out.println(from[0] + "\t" + to[0] + "\t" + show(parse(source, text)) + "\t" + result);
                }
            }
        }
    }
}
