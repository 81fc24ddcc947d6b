<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>dev.winnow</groupId>
  <artifactId>winnow-spark</artifactId>
  <version>0.1.0</version>
  <packaging>pom</packaging>
  <description>Winnow as a data source and a Paimon catalog for Apache Spark</description>

  <!-- Each module compiles src/ against one line of Spark, into target/. -->
  <modules>
    <module>3.5</module>
    <module>4</module>
  </modules>

  <properties>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <!-- The jars carry a winnow binary for each of these. -->
    <winnow.platforms>host,linux/amd64</winnow.platforms>
  </properties>

  <build>
    <pluginManagement>
      <plugins>
        <plugin>
          <artifactId>maven-clean-plugin</artifactId>
          <version>3.4.1</version>
        </plugin>
        <plugin>
          <artifactId>maven-resources-plugin</artifactId>
          <version>3.3.1</version>
          <configuration>
            <resources>
              <resource>
                <directory>../src/main/resources</directory>
              </resource>
              <resource>
                <directory>../target/bundle</directory>
              </resource>
            </resources>
          </configuration>
        </plugin>
        <plugin>
          <artifactId>maven-compiler-plugin</artifactId>
          <version>3.14.1</version>
          <configuration>
            <proc>none</proc>
            <showWarnings>true</showWarnings>
            <failOnWarning>true</failOnWarning>
            <compilerArgs>
              <!-- Less what is said of Spark's own jars, and of Java 8 as a target. -->
              <arg>-Xlint:all,-classfile,-path,-options</arg>
            </compilerArgs>
          </configuration>
        </plugin>
        <plugin>
          <artifactId>maven-surefire-plugin</artifactId>
          <version>3.5.4</version>
          <executions>
            <!-- The tests are in tests/, and drive the finished jars from PySpark. -->
            <execution>
              <id>default-test</id>
              <phase>none</phase>
            </execution>
          </executions>
        </plugin>
        <plugin>
          <artifactId>maven-jar-plugin</artifactId>
          <version>3.4.2</version>
          <configuration>
            <outputDirectory>${project.basedir}/../target</outputDirectory>
          </configuration>
        </plugin>
      </plugins>
    </pluginManagement>
    <plugins>
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>exec-maven-plugin</artifactId>
        <version>3.5.1</version>
        <inherited>false</inherited>
        <executions>
          <execution>
            <id>bundle</id>
            <phase>generate-resources</phase>
            <goals>
              <goal>exec</goal>
            </goals>
            <configuration>
              <executable>go</executable>
              <arguments>
                <argument>run</argument>
                <argument>./bundle</argument>
                <argument>target/bundle/dev/winnow/spark/bin</argument>
                <argument>${winnow.platforms}</argument>
              </arguments>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
