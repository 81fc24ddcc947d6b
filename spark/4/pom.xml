<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.winnow</groupId>
    <artifactId>winnow-spark</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>winnow-spark-4_2.13</artifactId>

  <properties>
    <maven.compiler.release>17</maven.compiler.release>
    <spark.version>4.3.0</spark.version>
    <scala.line>2.13</scala.line>
    <scala.version>2.13.18</scala.version>
  </properties>

  <build>
    <sourceDirectory>../src/main/java</sourceDirectory>
  </build>
</project>
